"""ROS messages to and from arrays, with no ROS: any object with the right fields will do."""
