"""What crosses to other tools: an exported policy or reward, and an imported env.yaml."""
