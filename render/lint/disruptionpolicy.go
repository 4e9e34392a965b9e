package lint

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"

	operatorv1 "github.com/openshift/api/operator/v1"

	"nodeperch.dev/perch/render"
)

const policyField = "spec.nodeDisruptionPolicy"

// keepOnlyPolicy takes all else out of a MachineConfiguration's spec. The MCO and other tools write those fields.
func keepOnlyPolicy(r *Report, spec map[string]any) {
	defaults := map[string]string{"managementState": "Managed", "logLevel": "Normal", "operatorLogLevel": "Normal"}
	for _, key := range slices.Sorted(maps.Keys(spec)) {
		if key == "nodeDisruptionPolicy" {
			continue
		}
		if text, _ := spec[key].(string); !isBlank(spec[key]) && (text == "" || text != defaults[key]) {
			r.warn(join("spec", key), "Perch applies only the nodeDisruptionPolicy of a MachineConfiguration", "set this field in another way")
		}
		delete(spec, key)
	}
	// An object that is in Git for its other fields must not empty the cluster's policy.
	if spec["nodeDisruptionPolicy"] == nil && len(r.Problems) == 0 {
		r.refuse(policyField, "the policy is missing, and Perch applies nothing else of a MachineConfiguration",
			"add it, write {} for an empty one, or do not include this kind")
	}
}

func checkDisruptionPolicy(r *Report, settings *operatorv1.MachineConfiguration) {
	const mostRules = 50
	if name := render.PolicyKey().Name; settings.Name != name {
		r.refuse("metadata.name", "the MCO reads only the MachineConfiguration named "+name, "name it "+name+", and keep name prefixes and suffixes off it")
	}
	policy := settings.Spec.NodeDisruptionPolicy
	var paths, units []string
	for i, file := range policy.Files {
		field := index(policyField+".files", i)
		if paths = append(paths, file.Path); !path.IsAbs(file.Path) {
			r.refuse(field+".path", "the path is not absolute, so it matches no file", "start it with a slash")
		}
		checkActions(r, field, file.Actions)
	}
	for i, unit := range policy.Units {
		field := index(policyField+".units", i)
		units = append(units, string(unit.Name))
		checkServiceName(r, field+".name", unit.Name)
		checkActions(r, field, unit.Actions)
	}
	checkList(r, policyField+".files", paths, mostRules)
	checkList(r, policyField+".units", units, mostRules)
	if len(policy.SSHKey.Actions) > 0 {
		checkActions(r, policyField+".sshkey", policy.SSHKey.Actions)
	}
}

func checkActions(r *Report, rule string, actions []operatorv1.NodeDisruptionPolicySpecAction) {
	const mostActions = 10
	field := rule + ".actions"
	if actions == nil || len(actions) > mostActions {
		r.refuse(field, "a rule needs a list of at most 10 actions", "to have nothing done, write [{type: None}]")
		return
	}
	for i, action := range actions {
		at := index(field, i)
		oneOf(r, at+".type", cmp.Or(action.Type, "none"), "None", "Reload", "Restart", "DaemonReload", "Drain", "Reboot")
		if alone := action.Type == operatorv1.NoneSpecAction || action.Type == operatorv1.RebootSpecAction; alone && len(actions) > 1 {
			r.refuse(at+".type", string(action.Type)+" must be the only action of its rule", "remove it, or the others")
		}
		if !r.refused(at + ".type") {
			checkService(r, at, "reload", action.Type == operatorv1.ReloadSpecAction, action.Reload)
			checkService(r, at, "restart", action.Type == operatorv1.RestartSpecAction, (*operatorv1.ReloadService)(action.Restart))
		}
	}
}

// checkService checks the key of an action that names the service to reload or restart.
func checkService(r *Report, action, key string, needed bool, service *operatorv1.ReloadService) {
	switch field := join(action, key); {
	case needed && service == nil:
		r.refuse(field, "the action names no service", "add "+key+": {serviceName: NAME.service}")
	case needed:
		checkServiceName(r, field+".serviceName", service.ServiceName)
	case service != nil:
		r.refuse(field, "this key does not suit the action's type", "remove it, or change the type")
	}
}

func checkServiceName(r *Report, field string, name operatorv1.NodeDisruptionPolicyServiceName) {
	const pattern = `^[a-zA-Z0-9:._\\-]+\.(service|socket|device|mount|automount|swap|target|path|timer|snapshot|slice|scope)$`
	if len(name) > 255 || !regexp.MustCompile(pattern).MatchString(string(name)) {
		r.refuse(field, "the API server refuses this name of a unit", "write it with its type, as in chronyd.service, and without @")
	}
}
