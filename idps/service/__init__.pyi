from .monitoring import log_as_json as log_as_json
from .options import ServiceOptions as ServiceOptions
from .serving import open_service as open_service
