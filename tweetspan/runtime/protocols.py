"""What the pipeline needs from each kind of network. Every back end provides these."""

from collections.abc import Callable, Sequence

from tweetspan.runtime.inputs import Question, RerankerInput, StackerInput
from tweetspan.spans.outputs import ReaderOutput
from tweetspan.spans.pieces import Floats

type Read = Callable[[Sequence[Question]], list[ReaderOutput]]
type Stack = Callable[[Sequence[StackerInput]], list[Floats]]  # (start and end, character)
type Rerank = Callable[[Sequence[RerankerInput]], list[float]]
