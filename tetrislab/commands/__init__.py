"""The functions of `import tetrislab`. Each checks its input before it imports anything slow."""
