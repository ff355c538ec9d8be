"""The Lark grammars: the only definition of each syntax."""
