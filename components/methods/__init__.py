# How a row's quota is shared. Invented rows help a classifier most, and paraphrases can hurt it.
METHODS = {"paraphrase": 1, "invent": 3, "mcpg": 1}
DEFAULT_METHODS = ("paraphrase", "invent")
DEFAULT_DIVERSITY = 0.2  # the encoder's dropout in the MCPG paper
