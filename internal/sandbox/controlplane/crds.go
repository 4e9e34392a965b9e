package controlplane

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"nodeperch.dev/perch/render/release"
)

const apiModule = "github.com/openshift/api"

// apiVersion returns the version of OpenShift's API module that a release's MCO is built with.
// It is empty for the newest release, whose version go.mod names.
func apiVersion(r release.Release) string {
	return map[string]string{
		"4.16": "v0.0.0-20240425081546-8203151f085f",
		"4.17": "v0.0.0-20240801145124-1cd5e2993247",
		"4.18": "v0.0.0-20250102185430-d6d8306a24ec",
		"4.19": "v0.0.0-20250425163235-9b80d67473bc",
		"4.20": "v0.0.0-20250811150514-cc869c87a7f0",
		"4.21": "v0.0.0-20251124235416-c11dd82e305c",
	}[r.String()]
}

// apiModuleDir returns where a release's version of the module is on disk, and downloads it if need be.
func apiModuleDir(ctx context.Context, r release.Release) (string, error) {
	if apiVersion(r) == "" {
		return ModuleDir(ctx, apiModule)
	}
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", apiModule+"@"+apiVersion(r))
	download.Dir = os.TempDir() // Inside the checkout, the download would go into go.sum.
	out, err := download.Output()
	if err != nil {
		return "", fmt.Errorf("downloading the CRDs of OpenShift %s: %w: %s", r, err, out)
	}
	var module struct{ Dir string }
	err = json.Unmarshal(out, &module)
	return module.Dir, err
}

// openShiftCRDs returns a release's CRDs, for a self-managed cluster with the default feature set.
// A kind that the release has only behind a feature gate is left out, as on a real cluster.
func openShiftCRDs(ctx context.Context, r release.Release) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	root, err := apiModuleDir(ctx, r)
	if err != nil {
		return nil, err
	}
	var files envtest.CRDInstallOptions
	for group, kinds := range map[string]string{
		"machineconfiguration/v1": "machineconfigs|machineconfigpools|kubeletconfigs|containerruntimeconfigs|controllerconfigs|osimagestreams|machineosconfigs|machineosbuilds",
		"operator/v1":             "machineconfigurations",
		"operator/v1alpha1":       "imagecontentsourcepolicies",
		"config/v1":               "images|imagedigestmirrorsets|imagetagmirrorsets|clusterversions|clusteroperators|featuregates|nodes|infrastructures|proxies",
		"machine/v1beta1":         "machines|machinesets|machinehealthchecks",
	} {
		dir := filepath.Join(root, group, "zz_generated.crd-manifests")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		wanted := regexp.MustCompile(`_(` + kinds + `)(-SelfManagedHA)?(-Default)?\.crd\.yaml$`)
		for _, entry := range entries {
			if wanted.MatchString(entry.Name()) {
				files.Paths = append(files.Paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	err = envtest.ReadCRDFiles(&files)
	for _, crd := range files.CRDs {
		for _, version := range crd.Spec.Versions {
			dropAddressRules(version.Schema.OpenAPIV3Schema)
		}
	}
	return files.CRDs, err
}

// dropAddressRules removes the rules on IP addresses, which Perch never writes. OpenShift's
// API server had the functions for them two versions before that of Kubernetes did.
func dropAddressRules(schema *apiextensionsv1.JSONSchemaProps) {
	schema.XValidations = slices.DeleteFunc(schema.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
		return strings.Contains(rule.Rule, "isIP(") || strings.Contains(rule.Rule, "isCIDR(")
	})
	for name, property := range schema.Properties {
		dropAddressRules(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		dropAddressRules(schema.Items.Schema)
	}
}
