package gitopsctl.disruptors.node_agent_test

import data.gitopsctl.disruptors.node_agent

_change(before, after) := {"object": {"name": "tuning-agent"}, "before": before, "after": after, "unknownPaths": []}

_config(arguments, level) := {"data": {"kernelArguments": arguments, "logLevel": level}}

test_new_arguments_reboot if {
	node_agent.result.action == "reboot" with input as _change(_config("", "info"), _config("nosmt", "info"))
}

test_deleting_the_arguments_reboots if {
	node_agent.result.action == "reboot" with input as _change(_config("nosmt", "info"), null)
}

test_what_cannot_be_compared_reboots if {
	node_agent.result.action == "reboot" with input as object.union(_change({}, {}), {"unknownPaths": ["data"]})
}

test_other_settings_reload if {
	node_agent.result.action == "reload" with input as _change(_config("nosmt", "info"), _config("nosmt", "debug"))
}

test_other_config_maps_are_not_ours if not node_agent.result with input as {"object": {"name": "prices"}}

test_only_config_maps_are_examined if node_agent.kinds == [{"group": "", "kind": "ConfigMap"}]
