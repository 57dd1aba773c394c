# The ROS and launch tests on the distributions' own binaries. `make test` has only wheels.
name: ROS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  colcon:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        distribution: [humble, jazzy]
    container:
      image: ros:${{ matrix.distribution }}
      options: --shm-size=1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/mars_terrain_perception
          persist-credentials: false
      - name: Install the dependencies
        run: |
          apt-get update
          apt-get install -y python3-venv
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y
          python3 -m venv --system-site-packages /opt/venv
          /opt/venv/bin/pip install 'numpy<2' 'opencv-python-headless<4.12' numba onnxruntime \
            matplotlib pdr 'pillow>=10' rosbags mcap lz4 zstandard tqdm huggingface-hub \
            'tokenizers<1' 'pytest>=7,<8'
      - name: Build
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          /opt/venv/bin/python -m colcon build
      - name: Test
        run: |
          source install/setup.bash
          # A missing module would only leave its tests out.
          /opt/venv/bin/python -c 'import cv_bridge, launch_ros, launch_testing, rclpy'
          /opt/venv/bin/python -m colcon test --event-handlers console_direct+ \
            --return-code-on-test-failure --pytest-args -m ros
