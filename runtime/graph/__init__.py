"""Operations, operands, scopes and functions."""
