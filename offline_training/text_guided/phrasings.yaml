# Model-written wordings for AI4Mars's four classes, and texts that the model cannot answer.
# `train` teaches the network and becomes its vocabulary. No text appears twice.
classes:
  soil:
    train: [
      soil, soils, regolith, dirt, firm soil, consolidated soil, compact soil, compacted soil,
      hard-packed soil, packed dirt, hard-packed ground, firm ground, solid soil, cohesive soil,
      martian soil, mars soil, bare soil, plain soil, flat soil, smooth soil, gravel, gravelly soil,
      gravelly ground, fine gravel, gravel plain, pebbly soil, pebbly ground, soil with pebbles,
      soil with small stones, pebble-strewn ground, desert pavement, lag deposit, gravel lag,
      regolith plain, firm regolith, consolidated regolith, compacted regolith, indurated soil,
      crusted soil, duricrust, hardpan, bare earth, packed earth, dirt patch, soil patch,
      patches of soil, soil cover, soil-covered ground, soil surface, soil terrain, granular soil,
      coarse soil, stony soil, dusty soil, drivable soil, load-bearing soil, show me the soil,
      find soil, where is the soil, highlight the regolith, segment the soil, avoid soil,
      avoid gravel, keep off the soil, stay away from the dirt, areas of firm soil, the soil ahead,
      any gravelly areas, all the regolith, a stretch of packed dirt, level ground of compact soil,
      mark the firm ground, soil near the rover, well-consolidated ground, clast-rich soil,
      regolith with scattered pebbles
    ]
    validation: [
      hard soil, firmly packed dirt, gravel-covered ground, pebbly regolith, compact earth,
      dry dirt, soil deposits, well packed regolith, locate the firm soil, gravel surface,
      avoid the dirt patches, a plain of soil, cemented soil, ordinary soil,
      steer clear of gravelly soil, consolidated ground
    ]
    test: [
      dense soil, hard dirt, gravelly regolith, soil strewn with pebbles, tightly packed soil,
      regolith surface, firm earth, expanse of bare dirt, show the gravel, pebble pavement,
      avoid the regolith, stable soil, gravelly plains, where is the compacted ground, dirt ground,
      undisturbed soil
    ]
  bedrock:
    train: [
      bedrock, bed rock, bedrocks, outcrop, outcrops, rock outcrop, rocky outcrop, exposed bedrock,
      bedrock outcrop, bedrock exposure, flat bedrock, smooth bedrock, rough bedrock,
      fractured bedrock, cracked bedrock, layered bedrock, weathered bedrock, light-toned bedrock,
      bright outcrop, bedrock slab, bedrock slabs, rock slabs, flat rock slabs, flat rock,
      stone slabs, slabby ground, bedrock pavement, rock pavement, flagstone, flagstones,
      paving stones, bedrock plates, platy outcrop, polygonal bedrock, jointed bedrock,
      in-place rock, in situ rock, embedded flat rock, exposed rock surface, bare rock surface,
      solid rock floor, rock sheet, sheets of rock, rock layers, layered outcrop, strata,
      exposed strata, sedimentary layers, laminated outcrop, mudstone, mudstone outcrop, sandstone,
      sandstone outcrop, sandstone bedrock, caprock, low outcrop, bedrock terrain,
      patches of bedrock, show me the bedrock, find outcrops, where is the bedrock,
      highlight the outcrop, segment the bedrock, avoid bedrock, avoid fractured bedrock,
      keep off the slabs, stay away from the outcrop, areas of exposed bedrock, the bedrock ahead,
      any flat outcrops, all the rock slabs, a stretch of bedrock, mark the rock pavement,
      bedrock near the rover, dusty bedrock, veined bedrock
    ]
    validation: [
      broken bedrock, flat-lying outcrop, slabs of bedrock, exposed rock layers, pale outcrops,
      bedrock surface, stratified rock, rock plates, locate the bedrock, eroded outcrop,
      avoid the outcrops, a floor of bedrock, outcropping rock, mudstone slabs,
      steer clear of cracked slabs, solid bedrock
    ]
    test: [
      bare bedrock, fractured outcrop, flat slabs of stone, layered sedimentary rock,
      bedrock exposures, polygonally fractured pavement, sandstone slabs,
      expanse of exposed bedrock, show the outcrops, rock beds, avoid the rough outcrop,
      intact bedrock, platy bedrock, where are the slabs, bedrock ground, light-toned outcrop
    ]
  sand:
    train: [
      sand, sands, sandy, sandy ground, sandy terrain, sandy area, sandy patch, sand patch,
      patches of sand, loose sand, soft sand, deep sand, fine sand, dark sand, basaltic sand,
      windblown sand, wind-blown sand, drift sand, drifted sand, sand drift, sand drifts, ripples,
      sand ripples, sandy ripples, rippled sand, ripple field, wind ripples, megaripples,
      aeolian ripples, aeolian bedforms, aeolian deposits, eolian sand, bedforms,
      transverse aeolian ridges, dune, dunes, sand dune, sand dunes, dune field, barchan dunes,
      dark dunes, sand sheet, sand trap, sand traps, sand pit, sand deposit, sand cover,
      sand-covered ground, sand-filled troughs, sand waves, smooth sand, powdery sand,
      unconsolidated sand, slippery sand, sand where the wheels could sink, show me the sand,
      find sand, where is the sand, highlight the dunes, segment the sand, avoid sand,
      avoid sandy ripples, avoid soft sand, avoid the dunes, keep off the sand,
      stay away from the ripples, areas of loose sand, the sand ahead, any sandy areas,
      all the dunes, a stretch of deep sand, mark the ripple field, sand near the rover,
      martian sand, active sand
    ]
    validation: [
      shifting sand, rippled dunes, sandy drifts, fine-grained sand, black sand, sand surface,
      small dunes, wind-formed ripples, locate the soft sand, sandy stretch, avoid the sand traps,
      a field of ripples, aeolian sand, sand accumulations, steer clear of loose sand, sandy hollows
    ]
    test: [
      dry sand, wavy sand, drifts of sand, soft sandy ground, ripple crests, sand banks,
      large ripples, expanse of sand, show the dunes, wind-deposited sand, avoid the rippled sand,
      thick sand, sandy plains, where are the ripples, dune sand, loose sandy patches
    ]
  rock:
    train: [
      rock, rocks, big rock, big rocks, large rock, large rocks, huge rock, tall rocks, boulder,
      boulders, big boulder, large boulders, boulder field, field of boulders, stone, stones,
      big stones, large stones, block, blocks, large blocks, angular blocks, rock blocks,
      blocky rocks, float rock, float rocks, float blocks, loose rocks, loose boulders,
      detached rocks, isolated rocks, scattered rocks, scattered boulders, protruding rocks,
      rocks sticking up, standing rocks, sharp rocks, pointed rocks, jagged rocks, angular rocks,
      rounded boulders, dark rocks, basalt boulders, ventifacts, ejecta blocks, rock obstacles,
      rock hazards, hazardous rocks, dangerous rocks, rocks too big to drive over,
      rocks taller than a wheel, wheel-damaging rocks, rock pile, cluster of rocks, chunks of rock,
      large rock fragments, large clasts, martian rocks, show me the rocks, find boulders,
      where are the big rocks, highlight the boulders, segment the rocks, avoid rocks,
      avoid big rocks, avoid boulders, keep off the rocks, stay away from the boulders,
      areas of large rocks, the rock ahead, any big stones, all the boulders, a big rock in the way,
      mark the large rocks, rocks near the rover
    ]
    validation: [
      giant boulders, massive rocks, big blocks of stone, angular boulders, oversized rocks,
      a lone boulder, rocks blocking the path, pointy rocks, locate the big rocks,
      boulder obstacles, avoid the large stones, a pile of boulders, upright rocks, bulky rocks,
      steer clear of sharp rocks, loose blocks
    ]
    test: [
      huge boulders, enormous rocks, tall stones, jagged boulders, sizeable rocks,
      a single large rock, boulders in our way, protruding stones, show the boulders,
      big chunks of stone, avoid the tall rocks, isolated boulders, large float rocks,
      where are the boulders, rock obstacle, sharp-edged blocks
    ]
foreign:
  unrelated:
    train: [
      a giraffe, a dog, cat, person, people, astronaut, car, truck, bicycle, house, building, table,
      chair, pizza, coffee, banana, hello, hello world, test, thank you, what time is it,
      the weather, music, rock music, rock and roll, rock concert, the rolling stones, sandwich,
      sandals, sandpaper, kidney stones, blockchain, ripple effect, alien, fossil, life, flag,
      traffic cone, fence, wall, door, box, tool, cable, everything, anything, nothing, something,
      object, stuff, image, red, blue, left, right, asdf, "12345", stop, go home, avoid, show me,
      find, avoid people, where is the dog
    ]
    validation: [
      an elephant, a horse, laptop, good morning, punk rock, sandcastle, a bottle, qwerty, football,
      avoid the humans, spaceship, dirty laundry
    ]
    test: [
      a zebra, a bird, telephone, how are you, rock band, sandbag, a ladder, zxcvb, umbrella,
      avoid the children, skeleton, rocking chair
    ]
  untaught:
    train: [
      crater, craters, crater rim, impact crater, ice, water ice, frost, snow, glacier, permafrost,
      lava, lava flow, lava tube, volcano, volcanic cone, ash, wheel tracks, rover tracks, tracks,
      footprints, shadow, shadows, mud, wet soil, wet sand, quicksand, clay, water, puddle, river,
      lake, stream bed, channel, delta, grass, vegetation, trees, bushes, moss, cliff, cliffs,
      scarp, ledge, drop-off, slope, steep slope, hill, hills, mountain, ridge, mesa, butte, valley,
      canyon, gully, trench, ditch, hole, pit, cave, crack, crevasse, sky, clouds, horizon, sun,
      dust devil, dust storm, dust, rover, rover wheel, robotic arm, lander, heat shield,
      solar panel, drill hole, meteorite, salt, salt flat, mineral veins, hematite, concretions,
      road, asphalt, concrete, path, ground, terrain, surface, flat ground, rough terrain,
      safe ground, drivable area, hazard, hazards, obstacle, obstacles, landslide, pebbles,
      small rocks, frozen ground, icy rocks, rock shadows, tracks in the sand, sandy slope,
      rocky cliff, avoid craters, avoid steep slopes, avoid the ice, avoid mud, avoid shadows,
      show me the sky, find water, where is the crater, stay away from the cliff, keep off the grass
    ]
    validation: [
      small craters, icy patch, molten lava, tyre marks, shaded areas, muddy ground, pond, lawn,
      cliff edge, incline, the night sky, rover deck, sinkhole, frozen soil, snow drifts,
      avoid the trenches, gypsum, hillside, dangerous terrain, parachute, dune shadows, tiny stones,
      swamp, steep dunes
    ]
    test: [
      crater floor, ice sheet, lava field, wheel ruts, dark shadow, mud flats, standing water,
      tall grass, rock wall, downhill slope, hazy sky, rover mast, pothole, waterlogged soil,
      snow bank, avoid the ravine, sulfate crystals, mountain range, unsafe areas, helicopter,
      shadow of a boulder, little pebbles, forest, footprints in the soil
    ]
  ambiguous:
    train: [
      not sand, no sand, no rocks, not rock, not bedrock, not soil, without rocks,
      anything but sand, everything except bedrock, rock-free ground, sand-free terrain,
      non-sandy ground, free of boulders, other than soil, sand and rocks, rocks and sand,
      sand or soil, soil and bedrock, bedrock and sand, bedrock or boulders, rocks on sand,
      sand on bedrock, sand between the rocks, boulders and dunes, sandy soil, rocky soil,
      rocky terrain, loose soil, soft soil, soft ground, gravel and sand, avoid sand and rocks,
      the largest rock, the nearest boulder, sand on the left, rocks on the right
    ]
    validation: [
      no boulders, not a dune, ground without sand, all but the outcrop, boulder-free area,
      dunes and outcrops, soil or rocks, ripples beside bedrock, isn't soil, gravel with boulders,
      the leftmost rock, never sand
    ]
    test: [
      no dunes, not an outcrop, terrain without boulders, everything other than sand,
      ripple-free ground, outcrops and ripples, boulders or gravel, sand over slabs, aren't rocks,
      dirt plus sand, the farthest dune, neither sand nor rock
    ]
