"""How large a run may be. All are far above classroom use."""

MAX_PARAMETERS = 50_000_000
MAX_MEMORY = 4 * 2**30
MAX_LAYERS = 300
MAX_NESTING = 8
MAX_RECURRENT_STEPS = 20_000  # sequence length × recurrent layers × directions
MAX_TRIPLET_BATCH = 1_024  # mining takes time with its cube
MAX_UNITS = 100_000
MAX_STEPS = 100_000_000
MAX_VALIDATIONS = 1_000
