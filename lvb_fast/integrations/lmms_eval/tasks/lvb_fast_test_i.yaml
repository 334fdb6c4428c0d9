task: lvb_fast_test_i
include: [common.yml, test.yml, images.yml]
