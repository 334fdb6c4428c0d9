test_split: validation
metric_list:
  - metric: lvb_acc
    aggregation: !function lvb_fast.integrations.lmms_eval.hooks.accuracy
    higher_is_better: true
