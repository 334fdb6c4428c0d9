# lmms-eval lists only .yaml files as tasks. The cache folder is the one its own tasks fill.
dataset_path: longvideobench/LongVideoBench
dataset_kwargs: {token: true, video: true, cache_dir: datasets/longvideobench}
doc_to_text: !function lvb_fast.integrations.lmms_eval.hooks.text
doc_to_target: correct_choice
process_results: !function lvb_fast.integrations.lmms_eval.hooks.results
generation_kwargs: {max_new_tokens: 32, temperature: 0, do_sample: false}
