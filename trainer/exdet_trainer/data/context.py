"""What a reader may need from the files around its own."""

from exdet_trainer.data.folder import Folder


class Context:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
