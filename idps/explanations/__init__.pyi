from .attribution import Attribution as Attribution
from .attribution import Checks as Checks
from .attribution import Explanation as Explanation
from .catalogue import METHODS as METHODS
from .catalogue import TARGETS as TARGETS
from .catalogue import UnsuitableMethodError as UnsuitableMethodError
from .explaining import explain as explain
from .explanation_page import PAGE as PAGE
