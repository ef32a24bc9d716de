from .decoded_frame import Frame as Frame
from .freezes import FreezeFinder as FreezeFinder
from .freezes import FreezeInterval as FreezeInterval
from .reader import Video as Video
from .reader import open_video as open_video
from .timeline import Timeline as Timeline
