"""Write a Markov decision process as text; get a policy that is proved optimal."""

__version__ = "0.1.0"
