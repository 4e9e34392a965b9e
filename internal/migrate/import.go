package migrate

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/lint"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/secrets"
)

// installerNames are the configs that OpenShift's installer and operators write without marking them.
const installerNames = `^99-(assisted-installer-)?(master|worker|arbiter)-(ssh|fips|disable-hyperthreading)$|` +
	`^01-(master|worker)-cpu-partitioning$|^50-(master|worker)-auto-sizing-disabled$`

// Own returns the objects that people put on a cluster, as they would stand in Git, and a line for each
// that it leaves out as secret or as the installer's, and for each key that it leaves out because the MCO ignores it.
func Own(c *mco.Cluster, withSecrets bool, include ...v1alpha1.IncludedKind) (own render.Set, leftOut []string) {
	installers := regexp.MustCompile(installerNames)
	own = c.Live.Taken(include).Map(func(live render.Object) render.Object {
		_, isPool := live.(*mcfgv1.MachineConfigPool)
		if isPool && machineconfig.IsBuiltIn(live.GetName()) || isMachineMade(live) || strings.Contains(live.GetName(), "-generated-") {
			return nil
		}
		// People often keep 99-worker-ssh in Git. Once a GitOps tool manages it, it is no longer the installer's.
		if installers.MatchString(live.GetName()) && gitOpsTool(live) == "" {
			leftOut = append(leftOut, render.KeyOf(live).String()+": the installer made it")
			return nil
		}
		if config, isConfig := live.(*mcfgv1.MachineConfig); isConfig && !withSecrets {
			if part := secretPart(config); part != "" {
				leftOut = append(leftOut, render.KeyOf(live).String()+": "+part+" looks secret; --include-secrets takes it")
				return nil
			}
		}
		object, ignored := lint.WithoutIgnoredKeys(live)
		for _, field := range ignored {
			leftOut = append(leftOut, printable.Escape(field)+" of "+render.KeyOf(live).String()+": the MCO ignores this key, so the nodes never had it")
		}
		return forGit(object)
	})
	return own, leftOut
}

func isMachineMade(object render.Object) bool {
	return len(object.GetOwnerReferences()) > 0 || object.GetAnnotations()[machineconfig.GeneratedByAnnotation] != "" ||
		object.GetLabels()[v1alpha1.PlaygroundLabel] != "" || render.Operator(object) != ""
}

// secretPart names the first part of a config that a plan would mask. One that cannot be read counts.
func secretPart(config *mcfgv1.MachineConfig) string {
	ignition, err := render.ParseIgnition(config.Spec.Config.Raw)
	if err != nil {
		return "its unreadable config"
	}
	for _, file := range ignition.Storage.Files {
		if slices.ContainsFunc(append([]ign.Resource{file.Contents}, file.Append...), func(part ign.Resource) bool {
			contents, err := render.Contents(part)
			return err != nil || secrets.LooksSecret(file, contents)
		}) {
			return file.Path
		}
	}
	for _, user := range ignition.Passwd.Users {
		if user.PasswordHash != nil {
			return "the password hash of " + user.Name
		}
	}
	for _, volume := range ignition.Storage.Luks {
		if volume.KeyFile.Source != nil {
			return "the key of " + volume.Name
		}
	}
	var fields any
	_ = json.Unmarshal(config.Spec.Config.Raw, &fields) // The config has parsed above, or is empty.
	if anyTextHoldsSecret(fields) || secrets.HoldsSecret([]byte(strings.Join(config.Spec.KernelArguments, "\n"))) {
		return "a unit, URL or kernel argument"
	}
	return ""
}

// anyTextHoldsSecret looks at each text of decoded JSON by itself, since credentials are recognized line by line.
func anyTextHoldsSecret(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), anyTextHoldsSecret)
	case []any:
		return slices.ContainsFunc(value, anyTextHoldsSecret)
	case string:
		// A file's contents are judged once they are decoded.
		return !strings.HasPrefix(value, "data:") && secrets.HoldsSecret([]byte(value))
	}
	return false
}

// forGit returns a copy without what the API server, the MCO and GitOps tools add.
func forGit(live render.Object) render.Object {
	object := render.WithMetadata(live, metav1.ObjectMeta{Name: live.GetName()})
	if pool, isPool := object.(*mcfgv1.MachineConfigPool); isPool {
		pool.Spec.Paused = false // A pause is temporary, but a pause that is written into Git would last.
	}
	labels, annotations := maps.Clone(live.GetLabels()), maps.Clone(live.GetAnnotations())
	maps.DeleteFunc(labels, func(key, _ string) bool { return render.IsTrackingLabel(key) })
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !slices.Contains([]string{
			v1alpha1.IrreversibleAnnotation, v1alpha1.FeatureGateAnnotation, v1alpha1.ShowAnnotation, machineconfig.SuffixAnnotation,
		}, key)
	})
	object.SetLabels(labels)
	object.SetAnnotations(annotations)
	return object
}
