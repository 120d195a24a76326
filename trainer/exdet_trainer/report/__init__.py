"""One self-contained HTML page on how a model does, and what to try next."""

from exdet_trainer.report.page import save_report

__all__ = ["save_report"]
