"""The answer in plain sentences: which method won, whether editing helped, and how sure that is."""

from mlx.analysis.study import Analysis
from mlx.report.findings.best import winner
from mlx.report.findings.control import against_control
from mlx.report.findings.editing import effect_of_editing
from mlx.report.findings.finding import Caveat, Finding
from mlx.results.reading import Noise

_MOST_NOISE_LINES = 5


def findings(study: Analysis) -> dict[str, Finding]:
    """Findings by topic. Those on the means over sweeps come first if the control is a sweep."""
    by_topic, caveats = _with_means(study), set[str]()
    # A caveat that holds for several findings is given with the first.
    for finding in by_topic.values():
        finding.details = [sentence for sentence in finding.details if sentence not in caveats]
        caveats.update(sentence for sentence in finding.details if isinstance(sentence, Caveat))
    return by_topic


def _with_means(study: Analysis) -> dict[str, Finding]:
    if study.means is None:
        return _by_topic(study)
    of_means = {
        f"{topic} ({study.mean_over})": finding for topic, finding in _by_topic(study.means).items()
    }
    if study.results.control_is_swept:
        return of_means
    if len(study.means.results.run.classifiers) == len(study.results.run.classifiers):
        return _by_topic(study)  # Only editors are swept, and they have a finding already.
    topic, best = next(iter(of_means.items()))
    return _by_topic(study) | {topic: best}


def _by_topic(study: Analysis) -> dict[str, Finding]:
    """For the study's first noise setting, and then under the heaviest."""
    first, *heaviest = study.main_noises
    suffix = study.with_noise(first)
    topic = "Best method" if len(study.results.methods) > 1 else "Result"
    by_topic = {
        f"{topic}{suffix}": winner(study, first),
        f"Against the control{suffix}": against_control(study, first),
        f"Editing{suffix}": effect_of_editing(study, first),
    }
    for noise in heaviest:
        by_topic[f"With {study.noise_title(noise)}"] = _under_noise(study, noise)
        if study.edited:
            by_topic[f"Editing, with {noise}"] = effect_of_editing(study, noise)
    return {topic: finding for topic, finding in by_topic.items() if finding}


def _under_noise(study: Analysis, heaviest: Noise) -> Finding:
    """The heaviest noise first, and a line for each other setting."""

    def leading(noise: Noise) -> Finding:
        return against_control(study, noise) or winner(study, noise)

    lead = leading(heaviest)
    finding = Finding(lead.headline, lead.certainty)
    others = [noise for noise in study.results.noises[1:] if noise != heaviest]
    if len(others) > _MOST_NOISE_LINES:
        finding.details.append(f"The tables have the other {len(others)} noise settings.")
        return finding
    for noise in others:
        lead, edited = leading(noise), effect_of_editing(study, noise)
        line = f"{lead.headline[:-1]} ({lead.certainty})." if lead.certainty else lead.headline
        finding.details.append(f"With {noise}: {line} {edited.headline if edited else ''}".strip())
    return finding
