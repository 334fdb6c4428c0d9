task: lvb_fast_val_i
include: [common.yml, validation.yml, images.yml]
