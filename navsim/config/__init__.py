"""The edge at which overrides and YAML files become one typed, checked RunConfig."""
