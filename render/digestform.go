package render

import "encoding/json"

// The types in this file are what a digest hashes. Users' statuses hold digests, so the JSON of these types must
// never change, whereas that of the libraries' types does with their versions. A field that a library
// gains must be added here with omitempty or omitzero. Where an order or an empty object looks odd, it is that of the first release.

// formVersion stands for every version of Ignition.
const formVersion = "3.5.0"

// verbatim is a value that has no fields, or is a stable type of Kubernetes.
type verbatim = json.RawMessage

// inForm copies a library's value into the form that is hashed.
func inForm[Form any](value any) (form Form) {
	encoded, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(encoded, &form)
	}
	if err != nil {
		panic(err) // Every value here came from JSON, and a test keeps the forms as wide as the libraries' types.
	}
	return form
}

type machineConfigForm struct {
	OSImageURL                     string   `json:"osImageURL"`
	BaseOSExtensionsContainerImage string   `json:"baseOSExtensionsContainerImage"`
	Config                         verbatim `json:"config"`
	KernelArguments                []string `json:"kernelArguments"`
	Extensions                     []string `json:"extensions"`
	FIPS                           bool     `json:"fips"`
	KernelType                     string   `json:"kernelType"`
}

type poolForm struct {
	MachineConfigSelector verbatim   `json:"machineConfigSelector,omitempty"`
	NodeSelector          verbatim   `json:"nodeSelector,omitempty"`
	Paused                bool       `json:"paused"`
	MaxUnavailable        verbatim   `json:"maxUnavailable,omitempty"`
	Configuration         struct{}   `json:"configuration"`
	PinnedImageSets       []nameForm `json:"pinnedImageSets,omitempty"`
	OSImageStream         nameForm   `json:"osImageStream,omitzero"`
}

type nameForm struct {
	Name verbatim `json:"name,omitempty"`
}

type kubeletConfigForm struct {
	AutoSizingReserved        verbatim `json:"autoSizingReserved,omitempty"`
	LogLevel                  verbatim `json:"logLevel,omitempty"`
	MachineConfigPoolSelector verbatim `json:"machineConfigPoolSelector,omitempty"`
	KubeletConfig             verbatim `json:"kubeletConfig,omitempty"`
	TLSSecurityProfile        *struct {
		Type         string    `json:"type"`
		Old          *struct{} `json:"old,omitempty"`
		Intermediate *struct{} `json:"intermediate,omitempty"`
		Modern       *struct{} `json:"modern,omitempty"`
		Custom       *struct {
			Ciphers       []string `json:"ciphers"`
			Groups        []string `json:"groups,omitempty"`
			MinTLSVersion string   `json:"minTLSVersion"`
		} `json:"custom,omitempty"`
	} `json:"tlsSecurityProfile,omitempty"`
}

type runtimeConfigForm struct {
	MachineConfigPoolSelector verbatim `json:"machineConfigPoolSelector,omitempty"`
	ContainerRuntimeConfig    *struct {
		PidsLimit                verbatim    `json:"pidsLimit,omitempty"`
		LogLevel                 verbatim    `json:"logLevel,omitempty"`
		LogSizeMax               verbatim    `json:"logSizeMax,omitempty"`
		OverlaySize              verbatim    `json:"overlaySize,omitempty"`
		DefaultRuntime           verbatim    `json:"defaultRuntime,omitempty"`
		AdditionalLayerStores    []storeForm `json:"additionalLayerStores,omitempty"`
		AdditionalImageStores    []storeForm `json:"additionalImageStores,omitempty"`
		AdditionalArtifactStores []storeForm `json:"additionalArtifactStores,omitempty"`
	} `json:"containerRuntimeConfig,omitempty"`
}

type storeForm struct {
	Path verbatim `json:"path,omitempty"`
}
