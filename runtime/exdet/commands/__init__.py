"""The subcommands that also run on a device."""
