from .consensus.editor import ConsensusEditor
from .knn import KNNEditor
from .likelihood.editor import LikelihoodEditor
from .mlenn import MLeNN
from .mltl import MLTL
from .partial.disambiguate import DisambiguateEditor
from .partial.impute import ImputeEditor
from .resampling.mlsmote import MLSMOTE
from .resampling.random_rows import MLROS, MLRUS
from .resampling.sample import SampleEditor
from .review.editor import ReviewEditor

__all__ = [
    "MLROS",
    "MLRUS",
    "MLSMOTE",
    "MLTL",
    "ConsensusEditor",
    "DisambiguateEditor",
    "ImputeEditor",
    "KNNEditor",
    "LikelihoodEditor",
    "MLeNN",
    "ReviewEditor",
    "SampleEditor",
]
