test_split: test
metric_list:
  - metric: submission
    aggregation: !function lvb_fast.integrations.lmms_eval.hooks.submission
    higher_is_better: true
