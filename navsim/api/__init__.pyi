from . import audit as audit
from . import compare as compare
from . import evaluate as evaluate
from . import report as report
from . import score as score
from . import sweep as sweep
from . import train as train
from . import tune as tune
