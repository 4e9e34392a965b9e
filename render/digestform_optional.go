package render

import (
	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
)

// The forms of the optional kinds. What digestform.go says of its types holds for these too.

type mirrorsForm struct {
	Source  string   `json:"source,omitempty"`
	Mirrors []string `json:"mirrors,omitempty"`
	Policy  string   `json:"mirrorSourcePolicy,omitempty"`
}

// mirrorSetForm serves all three kinds, whose specs differ only in the name of their one list.
type mirrorSetForm struct {
	Digest     []mirrorsForm `json:"imageDigestMirrors,omitempty"`
	Tag        []mirrorsForm `json:"imageTagMirrors,omitempty"`
	Repository []mirrorsForm `json:"repositoryDigestMirrors,omitempty"`
}

type policyForm struct {
	Files  []policyRuleForm `json:"files,omitempty"`
	Units  []policyRuleForm `json:"units,omitempty"`
	SSHKey policyRuleForm   `json:"sshkey"`
}

type policyRuleForm struct {
	Path    string `json:"path,omitempty"`
	Name    string `json:"name,omitempty"`
	Actions []struct {
		Type    string       `json:"type"`
		Reload  *serviceForm `json:"reload,omitempty"`
		Restart *serviceForm `json:"restart,omitempty"`
	} `json:"actions,omitempty"`
}

type serviceForm struct {
	Name string `json:"serviceName"`
}

func digestMirrorsDigestForm(set *configv1.ImageDigestMirrorSet) any {
	return inForm[mirrorSetForm](set.Spec)
}

func tagMirrorsDigestForm(set *configv1.ImageTagMirrorSet) any {
	return inForm[mirrorSetForm](set.Spec)
}

func contentSourceDigestForm(policy *operatorv1alpha1.ImageContentSourcePolicy) any {
	return inForm[mirrorSetForm](policy.Spec)
}

func policyDigestForm(settings *operatorv1.MachineConfiguration) any {
	return inForm[policyForm](settings.Spec.NodeDisruptionPolicy)
}
