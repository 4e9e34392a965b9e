package build

import (
	"time"

	"nodeperch.dev/perch/render/kustomize"
)

// The limits of one build. They count what it reads, not the rest of the repository.
const (
	maxFileSize = 16 << 20
	// maxTotalSize holds for the files as they are, for their YAML with aliases expanded, and for kustomize's output.
	maxTotalSize = 64 << 20
	// maxPaths counts files and folders.
	maxPaths = 20_000
	// maxObjects holds for the objects of a build, and for the kustomizations that kustomize has to run.
	maxObjects = 10_000
	// maxInclusions counts each file, object and patch once for every kustomization above it.
	maxInclusions = 500_000
	maxProblems   = 1000
)

func kustomizeLimits() kustomize.Limits {
	return kustomize.Limits{Time: time.Minute, Memory: 512 << 20, Output: maxTotalSize}
}
