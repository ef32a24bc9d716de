from .cards import Card as Card
from .cards import Freeze as Freeze
from .watching import Watched as Watched
from .watching import watch as watch
