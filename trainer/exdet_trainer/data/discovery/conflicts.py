"""Which labels count, when several files label one picture."""

from collections import defaultdict

from exdet_trainer.data.formats import FORMATS, crops
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.splits import strictest
from exdet_trainer.data.wording import counted, listed, listed_files

PREFERENCE = [*(format.NAME for format in FORMATS), crops.NAME]


def resolve_conflicts(records: list[Record], context: Context) -> list[Record]:
    """One format is read for each picture. Boxes in the others are kept as superseded, not to become background."""
    by_picture = defaultdict(list)
    for record in records:
        by_picture[record.path, record.frame].append(record)
    kept, passed_over = [], defaultdict(list)
    for claims in by_picture.values():
        claims = _without_guesses(claims, context)
        if any(record.skipped for record in claims):
            context.skipped.add(claims[0].path)
            continue
        split, best = strictest(record.split for record in claims), min(claims, key=_rank)
        for record in claims:
            record.split = split
            record.superseded = (record.format, record.model_labelled) != (best.format, best.model_labelled)
            if record.superseded and record.format != crops.NAME:
                passed_over[record.format, best.format].append(record)
            if not record.superseded or (record.boxes and not record.model_labelled and record.format != crops.NAME):
                kept.append(record)
    for (format, best_format), others in passed_over.items():
        files = listed_files(record.source for record in others)
        context.notes.append(f"passed over {format} labels ({files}) of photos that are also in {best_format}")
    if context.skipped:
        names = listed(sorted(map(context.folder.name_of, context.skipped)))
        context.notes.append(f"left out {counted(len(context.skipped), 'picture')} flagged as skipped ({names})")
    return kept


def _rank(record: Record) -> tuple[int, ...]:
    """A person's word goes before a model's, and any sign of an object before its absence."""
    says_nothing = record.is_background and not record.confirmed
    return says_nothing, record.model_labelled, not record.boxes, record.is_background, PREFERENCE.index(record.format)


def _without_guesses(claims: list[Record], context: Context) -> list[Record]:
    """When monday/1.jpg is missing, monday/1.xml must not add its boxes to those of tuesday/1.jpg."""
    certain = [record for record in claims if not record.guessed]
    for record in (each for each in claims if each.guessed and certain):
        cause = f"its picture is missing, unless it is {record.name}, which {certain[0].source} labels"
        context.report(record.label_path, cause)
    return certain or claims
