# Copy this file, add what differs from the defaults, and pass it as params_file.
# docs/settings.md lists every name. Both nodes read it, so that they agree on the rover.
/**:
  ros__parameters:
    node:
      rectified: true
