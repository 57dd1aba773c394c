# Model-written wordings for ConeQuest's one class, in the form of phrasings.yaml.
classes:
  cone:
    train: [
      cone, cones, pitted cone, pitted cones, volcanic cone, volcanic cones, cinder cones,
      scoria cones, rootless cones, tuff cones, mud volcano, mud volcanoes, conical mound,
      conical hills, cratered cones, cone field, chain of cones, small cones, large cones,
      mounds with a summit pit, show me the cones, find pitted cones, where are the cones,
      segment the cones
    ]
    validation: [pitted mounds, a cluster of cones, cone-shaped hills, locate the cones]
    test: [cones with summit craters, conical landforms, a single cone, mark the volcanic cones]
foreign:
  unrelated:
    train: [a giraffe, a dog, people, car, hello, traffic cone, ice cream cone, pine cone, anything]
    validation: [an elephant, laptop]
    test: [a zebra, telephone]
  untaught:
    train: [
      crater, impact craters, dunes, ridge, channel, lava flow, mesa, cliff, plain, ice, sand,
      boulders, shadow, no cones, not a cone
    ]
    validation: [crater rim, valley]
    test: [ejecta, dust devil tracks]
