doc_to_visual: !function lvb_fast.integrations.lmms_eval.hooks.frames
lmms_eval_specific_kwargs:
  default:
    insert_interleave_subtitles: true
    pre_prompt: ""
    post_prompt: "Answer with the option's letter from the given choices directly.\n"
