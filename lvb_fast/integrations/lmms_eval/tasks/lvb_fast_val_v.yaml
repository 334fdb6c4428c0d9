task: lvb_fast_val_v
include: [common.yml, validation.yml, video.yml]
