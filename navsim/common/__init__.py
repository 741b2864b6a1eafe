"""What every layer uses: errors, the registry, settings, files, secrets and warnings."""
