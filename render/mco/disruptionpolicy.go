package mco

import (
	"cmp"
	"encoding/json"
	"slices"

	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/release"
)

type (
	action   = operatorv1.NodeDisruptionPolicyStatusAction
	fileRule = operatorv1.NodeDisruptionPolicyStatusFile
	unitRule = operatorv1.NodeDisruptionPolicyStatusUnit
)

// DisruptionPolicy returns a release's default policy, amended by a MachineConfiguration's spec.nodeDisruptionPolicy.
// A cluster's own status is the better source where there is one.
func DisruptionPolicy(r release.Release, spec operatorv1.NodeDisruptionPolicyConfig) operatorv1.NodeDisruptionPolicyClusterStatus {
	policy := defaultPolicy(r)
	if !r.Has(release.HasDisruptionPolicies) {
		return policy
	}
	return amended(policy, spec)
}

func amended(policy operatorv1.NodeDisruptionPolicyClusterStatus, spec operatorv1.NodeDisruptionPolicyConfig) operatorv1.NodeDisruptionPolicyClusterStatus {
	for _, file := range spec.Files {
		policy.Files = slices.DeleteFunc(policy.Files, func(rule fileRule) bool { return rule.Path == file.Path })
		policy.Files = append(policy.Files, fileRule{Path: file.Path, Actions: asStatus(file.Actions)})
	}
	for _, unit := range spec.Units {
		policy.Units = slices.DeleteFunc(policy.Units, func(rule unitRule) bool { return rule.Name == unit.Name })
		policy.Units = append(policy.Units, unitRule{Name: unit.Name, Actions: asStatus(unit.Actions)})
	}
	if len(spec.SSHKey.Actions) > 0 {
		policy.SSHKey.Actions = asStatus(spec.SSHKey.Actions)
	}
	return policy
}

func asStatus(specs []operatorv1.NodeDisruptionPolicySpecAction) []action {
	actions := make([]action, len(specs))
	for i, spec := range specs {
		actions[i] = action{Type: operatorv1.NodeDisruptionPolicyStatusActionType(spec.Type), Reload: spec.Reload, Restart: spec.Restart}
	}
	return actions
}

func defaultPolicy(r release.Release) operatorv1.NodeDisruptionPolicyClusterStatus {
	restart := func(service operatorv1.NodeDisruptionPolicyServiceName) action {
		return action{Type: operatorv1.RestartStatusAction, Restart: &operatorv1.RestartService{ServiceName: service}}
	}
	file := func(path string, actions ...action) fileRule { return fileRule{Path: path, Actions: actions} }
	var (
		none         = action{Type: operatorv1.NoneStatusAction}
		daemonReload = action{Type: operatorv1.DaemonReloadStatusAction}
		reloadCRIO   = action{Type: operatorv1.ReloadStatusAction, Reload: &operatorv1.ReloadService{ServiceName: "crio.service"}}
		updateTrust  = restart("coreos-update-ca-trust.service")
		kubelet      = restart("kubelet.service")
		registry     = restart("iri-registry.service")
	)
	policy := operatorv1.NodeDisruptionPolicyClusterStatus{
		Files: []fileRule{
			file("/var/lib/kubelet/config.json", none),
			file("/etc/nmstate/openshift", none),
			file("/etc/machine-config-daemon/no-reboot/containers-gpg.pub", reloadCRIO),
			file("/etc/containers/policy.json", reloadCRIO),
			file("/etc/containers/registries.d", reloadCRIO),
			file(RegistriesConf, action{Type: operatorv1.SpecialStatusAction}),
			file("/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt", updateTrust, restart("crio.service")),
		},
		SSHKey: operatorv1.NodeDisruptionPolicyStatusSSHKey{Actions: []action{none}},
	}
	if r.Has(release.ReloadsForCRIOPolicies) {
		policy.Files = append(policy.Files, file("/etc/crio/policies", reloadCRIO))
	}
	if r.Has(release.RestartsForCredentials) {
		policy.Files = append(policy.Files,
			file("/etc/pki/ca-trust/source/anchors/iri-root-ca.crt", updateTrust),
			file("/etc/kubernetes/credential-providers", kubelet),
			file("/etc/systemd/system/kubelet.service.d/40-kubelet-crio-image-credential-provider.conf", daemonReload, kubelet),
			file("/etc/iri-registry", registry),
			file("/usr/local/bin/load-registry-image.sh", registry))
		policy.Units = []unitRule{{Name: "iri-registry.service", Actions: []action{daemonReload, registry}}}
	}
	return policy
}

// WithPolicy returns the cluster as it will be once the MCO has published a spec.nodeDisruptionPolicy.
func (c *Cluster) WithPolicy(spec operatorv1.NodeDisruptionPolicyConfig) *Cluster {
	settings := *cmp.Or(c.MachineConfiguration, &operatorv1.MachineConfiguration{})
	if !IsPublished(&settings) || !equality.Semantic.DeepEqual(settings.Spec.NodeDisruptionPolicy, spec) {
		settings.Spec.NodeDisruptionPolicy, settings.Status = spec, operatorv1.MachineConfigurationStatus{}
	}
	with := *c
	with.MachineConfiguration = &settings
	return &with
}

// IsPublished reports whether the status of a MachineConfiguration, which the daemons go by, has the policy of its spec.
func IsPublished(settings *operatorv1.MachineConfiguration) bool {
	return settings.Status.ObservedGeneration >= settings.Generation
}

// OriginalPolicy returns the policy that a live MachineConfiguration had before a Rollout first wrote to it.
func OriginalPolicy(live *operatorv1.MachineConfiguration) operatorv1.NodeDisruptionPolicyConfig {
	var original operatorv1.NodeDisruptionPolicyConfig
	if json.Unmarshal([]byte(live.Annotations[v1alpha1.OriginalPolicyAnnotation]), &original) != nil {
		return live.Spec.NodeDisruptionPolicy
	}
	return original
}
