# Copy this file, add what differs from the defaults, and pass it as params_file.
# docs/settings.md lists every name.
/**/terrain_perception:
  ros__parameters:
    node:
      rectified: true
