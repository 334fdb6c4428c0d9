task: lvb_fast_test_v
include: [common.yml, test.yml, video.yml]
