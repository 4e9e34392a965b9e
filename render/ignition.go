package render

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/coreos/go-semver/semver"
	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/v3_5"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
	"github.com/vincent-petithory/dataurl"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"
)

// MaxFileSize is the most that one file may hold once it is decompressed.
const MaxFileSize = 32 << 20

const (
	// ConfigField is where a MachineConfig has its Ignition config.
	ConfigField = "spec.config"
	// CoreUser is the one user whose logins the MCO manages.
	CoreUser = "core"
	// DefaultKernel is the kernel type of a config that names none.
	DefaultKernel = "default"
)

// ParseIgnition reads a MachineConfig's spec.config as the MCO does, and lifts it to spec 3.5.
// No config at all is an empty one. The error is Problems, with Field set.
//
// A config of a later spec, which a newer MCO may render, keeps its version and the fields that 3.5 has. It is not validated.
func ParseIgnition(raw []byte) (ign.Config, error) {
	if len(raw) == 0 {
		return ign.Config{Ignition: ign.Ignition{Version: ign.MaxVersion.String()}}, nil
	}
	lifted, err := lift(raw)
	var config ign.Config
	if err == nil {
		err = json.Unmarshal(lifted, &config)
	}
	return config, err
}

// Ignition's parser takes half a millisecond even for a small config, and the build, the digest and the plan of each commit all read
// every config. So the results for small configs are kept, by the hash of their input. For a large one, decoding costs as much.
const (
	maxCachedConfigs     = 4096
	maxCachedConfigBytes = 8 << 10
)

var liftedConfigs = lru.New(maxCachedConfigs)

// lift returns a config as the JSON of spec 3.5. That drops empty lists, as writing a rendered config does. The daemon never sees them, so they are no change.
func lift(raw []byte) ([]byte, error) {
	key := sha256.Sum256(raw)
	if lifted, known := liftedConfigs.Get(key); known {
		return lifted.([]byte), nil
	}
	config, err := parseAnySpec(raw)
	if err != nil {
		return nil, err
	}
	lifted, err := json.Marshal(config)
	if err == nil && len(lifted) <= maxCachedConfigBytes {
		liftedConfigs.Add(key, lifted)
	}
	return lifted, err
}

func parseAnySpec(raw []byte) (ign.Config, error) {
	config, findings, err := v3_5.ParseCompatibleVersion(raw)
	switch {
	case err == nil:
		return config, nil
	case errors.Is(err, ignerrors.ErrUnknownVersion):
		if json.Unmarshal(raw, &config) == nil && IsLaterSpec(config.Ignition.Version) {
			return config, nil
		}
		return parseSpec2(raw)
	case errors.Is(err, ignerrors.ErrInvalidVersion):
		return ign.Config{}, UnknownVersion()
	}
	return ign.Config{}, FatalFindings(findings)
}

// IsLaterSpec reports whether an Ignition version is newer than any that Perch knows.
func IsLaterSpec(version string) bool {
	parsed, err := semver.NewVersion(version)
	return err == nil && ign.MaxVersion.LessThan(*parsed)
}

// UnknownVersion is the problem with a config whose Ignition version no release reads.
func UnknownVersion() Problems {
	return Problems{{
		Field: ConfigField + ".ignition.version",
		Cause: "the Ignition version is missing, or not one that the MCO reads",
		Fix:   "use 2.2.0, or 3.0.0 to 3.5.0",
	}}
}

// FatalFindings picks the errors out of Ignition's report.
func FatalFindings(findings report.Report) Problems {
	var problems Problems
	for _, entry := range findings.Entries {
		if entry.Kind.IsFatal() {
			field := ConfigField + strings.TrimPrefix(entry.Context.String(), "$")
			problems = append(problems, Problem{Field: field, Cause: withoutUnitText(entry.Message)})
		}
	}
	return problems
}

// withoutUnitText cuts off the line of a unit that Ignition quotes.
func withoutUnitText(message string) string {
	if strings.HasPrefix(message, "invalid unit content") {
		message, _, _ = strings.Cut(message, `: "`)
	}
	return message
}

// Contents returns the bytes that the MCO's daemon writes for a file's contents.
// Its errors never quote them.
func Contents(contents ign.Resource) ([]byte, error) {
	if contents.Source == nil {
		return nil, nil
	}
	url, err := dataurl.DecodeString(*contents.Source)
	if err != nil {
		return nil, errors.New("the source is not a valid data: URL")
	}
	if ptr.Deref(contents.Compression, "") == "" {
		return url.Data, nil
	}
	return gunzip(url.Data)
}

// Verifies reports whether decoded contents have the hash that Ignition is told to expect, if it is told any.
func Verifies(verification ign.Verification, data []byte) bool {
	if verification.Hash == nil {
		return true
	}
	switch function, sum, _ := strings.Cut(*verification.Hash, "-"); function {
	case "sha256":
		return strings.EqualFold(sum, fmt.Sprintf("%x", sha256.Sum256(data)))
	case "sha512":
		return strings.EqualFold(sum, fmt.Sprintf("%x", sha512.Sum512(data)))
	}
	return false
}

func gunzip(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, fmt.Errorf("the source does not gunzip: %w", err)
	}
	data, err := io.ReadAll(io.LimitReader(reader, MaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("the source does not gunzip: %w", err)
	}
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("the source decompresses to more than %d MiB", MaxFileSize>>20)
	}
	return data, nil
}

// CheckMode refuses a mode that the MCO does not set. The file is given by its index.
func CheckMode(file, mode int) Problems {
	if mode <= 0o777 {
		return nil
	}
	fix := "the MCO sets no setuid, setgid or sticky bit"
	if meant, err := strconv.ParseInt(strconv.Itoa(mode), 8, 0); err == nil && meant <= 0o777 {
		fix = fmt.Sprintf("did you mean 0%d?", mode)
	}
	return Problems{{
		Field: FileField(file) + ".mode",
		Cause: fmt.Sprintf("mode %d is %#o in octal, and the most is 0777", mode, mode),
		Fix:   fix,
	}}
}

// FileField returns the field of a config's file, by its index.
func FileField(i int) string { return ConfigField + ".storage.files." + strconv.Itoa(i) }

// UnitField returns the field of a config's unit, by its index.
func UnitField(i int) string { return ConfigField + ".systemd.units." + strconv.Itoa(i) }
