from lvb_fast.integrations.lmms_eval import TASKS

print(TASKS)
