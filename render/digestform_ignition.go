package render

// The types in this file are the form in which a digest hashes an Ignition config. See digestform.go.

type ignitionForm struct {
	Ignition        headerForm          `json:"ignition"`
	KernelArguments kernelArgumentsForm `json:"kernelArguments"`
	Passwd          passwdForm          `json:"passwd"`
	Storage         storageForm         `json:"storage"`
	Systemd         systemdForm         `json:"systemd"`
}

type headerForm struct {
	Config   includesForm `json:"config"`
	Proxy    proxyForm    `json:"proxy"`
	Security securityForm `json:"security"`
	Timeouts timeoutsForm `json:"timeouts"`
	Version  string       `json:"version"`
}

type includesForm struct {
	Merge   []resourceForm `json:"merge,omitempty"`
	Replace resourceForm   `json:"replace"`
}

type proxyForm struct {
	HTTPProxy  verbatim `json:"httpProxy,omitempty"`
	HTTPSProxy verbatim `json:"httpsProxy,omitempty"`
	NoProxy    verbatim `json:"noProxy,omitempty"`
}

type securityForm struct {
	TLS tlsForm `json:"tls"`
}

type tlsForm struct {
	CertificateAuthorities []resourceForm `json:"certificateAuthorities,omitempty"`
}

type timeoutsForm struct {
	HTTPResponseHeaders verbatim `json:"httpResponseHeaders,omitempty"`
	HTTPTotal           verbatim `json:"httpTotal,omitempty"`
}

type resourceForm struct {
	Compression  verbatim         `json:"compression,omitempty"`
	HTTPHeaders  []httpHeaderForm `json:"httpHeaders,omitempty"`
	Source       verbatim         `json:"source,omitempty"`
	Verification verificationForm `json:"verification"`
}

type httpHeaderForm struct {
	Name  verbatim `json:"name"`
	Value verbatim `json:"value,omitempty"`
}

type verificationForm struct {
	Hash verbatim `json:"hash,omitempty"`
}

type kernelArgumentsForm struct {
	ShouldExist    verbatim `json:"shouldExist,omitempty"`
	ShouldNotExist verbatim `json:"shouldNotExist,omitempty"`
}

type passwdForm struct {
	Groups []groupForm `json:"groups,omitempty"`
	Users  []userForm  `json:"users,omitempty"`
}

type groupForm struct {
	GID          verbatim `json:"gid,omitempty"`
	Name         verbatim `json:"name"`
	PasswordHash verbatim `json:"passwordHash,omitempty"`
	ShouldExist  verbatim `json:"shouldExist,omitempty"`
	System       verbatim `json:"system,omitempty"`
}

type userForm struct {
	Gecos             verbatim `json:"gecos,omitempty"`
	Groups            verbatim `json:"groups,omitempty"`
	HomeDir           verbatim `json:"homeDir,omitempty"`
	Name              verbatim `json:"name"`
	NoCreateHome      verbatim `json:"noCreateHome,omitempty"`
	NoLogInit         verbatim `json:"noLogInit,omitempty"`
	NoUserGroup       verbatim `json:"noUserGroup,omitempty"`
	PasswordHash      verbatim `json:"passwordHash,omitempty"`
	PrimaryGroup      verbatim `json:"primaryGroup,omitempty"`
	SSHAuthorizedKeys verbatim `json:"sshAuthorizedKeys,omitempty"`
	Shell             verbatim `json:"shell,omitempty"`
	ShouldExist       verbatim `json:"shouldExist,omitempty"`
	System            verbatim `json:"system,omitempty"`
	UID               verbatim `json:"uid,omitempty"`
}

type storageForm struct {
	Directories []pathForm       `json:"directories,omitempty"`
	Disks       []diskForm       `json:"disks,omitempty"`
	Files       []pathForm       `json:"files,omitempty"`
	Filesystems []filesystemForm `json:"filesystems,omitempty"`
	Links       []pathForm       `json:"links,omitempty"`
	Luks        []luksForm       `json:"luks,omitempty"`
	Raid        []raidForm       `json:"raid,omitempty"`
}

// pathForm is a file, a directory or a link.
type pathForm struct {
	Group     ownerForm      `json:"group"`
	Overwrite verbatim       `json:"overwrite,omitempty"`
	Path      verbatim       `json:"path"`
	User      ownerForm      `json:"user"`
	Append    []resourceForm `json:"append,omitempty"`
	Contents  *resourceForm  `json:"contents,omitempty"`
	Mode      verbatim       `json:"mode,omitempty"`
	Hard      verbatim       `json:"hard,omitempty"`
	Target    verbatim       `json:"target,omitempty"`
}

type ownerForm struct {
	ID   verbatim `json:"id,omitempty"`
	Name verbatim `json:"name,omitempty"`
}

type diskForm struct {
	Device     verbatim        `json:"device"`
	Partitions []partitionForm `json:"partitions,omitempty"`
	WipeTable  verbatim        `json:"wipeTable,omitempty"`
}

type partitionForm struct {
	GUID               verbatim `json:"guid,omitempty"`
	Label              verbatim `json:"label,omitempty"`
	Number             verbatim `json:"number,omitempty"`
	Resize             verbatim `json:"resize,omitempty"`
	ShouldExist        verbatim `json:"shouldExist,omitempty"`
	SizeMiB            verbatim `json:"sizeMiB,omitempty"`
	StartMiB           verbatim `json:"startMiB,omitempty"`
	TypeGUID           verbatim `json:"typeGuid,omitempty"`
	WipePartitionEntry verbatim `json:"wipePartitionEntry,omitempty"`
}

type filesystemForm struct {
	Device         verbatim `json:"device"`
	Format         verbatim `json:"format,omitempty"`
	Label          verbatim `json:"label,omitempty"`
	MountOptions   verbatim `json:"mountOptions,omitempty"`
	Options        verbatim `json:"options,omitempty"`
	Path           verbatim `json:"path,omitempty"`
	UUID           verbatim `json:"uuid,omitempty"`
	WipeFilesystem verbatim `json:"wipeFilesystem,omitempty"`
}

type luksForm struct {
	Cex         cexForm      `json:"cex"`
	Clevis      clevisForm   `json:"clevis"`
	Device      verbatim     `json:"device,omitempty"`
	Discard     verbatim     `json:"discard,omitempty"`
	KeyFile     resourceForm `json:"keyFile"`
	Label       verbatim     `json:"label,omitempty"`
	Name        verbatim     `json:"name"`
	OpenOptions verbatim     `json:"openOptions,omitempty"`
	Options     verbatim     `json:"options,omitempty"`
	UUID        verbatim     `json:"uuid,omitempty"`
	WipeVolume  verbatim     `json:"wipeVolume,omitempty"`
}

type cexForm struct {
	Enabled verbatim `json:"enabled,omitempty"`
}

type clevisForm struct {
	Custom    clevisCustomForm `json:"custom"`
	Tang      []tangForm       `json:"tang,omitempty"`
	Threshold verbatim         `json:"threshold,omitempty"`
	TPM2      verbatim         `json:"tpm2,omitempty"`
}

type clevisCustomForm struct {
	Config       verbatim `json:"config,omitempty"`
	NeedsNetwork verbatim `json:"needsNetwork,omitempty"`
	Pin          verbatim `json:"pin,omitempty"`
}

type tangForm struct {
	Advertisement verbatim `json:"advertisement,omitempty"`
	Thumbprint    verbatim `json:"thumbprint,omitempty"`
	URL           verbatim `json:"url,omitempty"`
}

type raidForm struct {
	Devices verbatim `json:"devices,omitempty"`
	Level   verbatim `json:"level,omitempty"`
	Name    verbatim `json:"name"`
	Options verbatim `json:"options,omitempty"`
	Spares  verbatim `json:"spares,omitempty"`
}

type systemdForm struct {
	Units []unitForm `json:"units,omitempty"`
}

type unitForm struct {
	Contents verbatim     `json:"contents,omitempty"`
	Dropins  []dropinForm `json:"dropins,omitempty"`
	Enabled  verbatim     `json:"enabled,omitempty"`
	Mask     verbatim     `json:"mask,omitempty"`
	Name     verbatim     `json:"name"`
}

type dropinForm struct {
	Contents verbatim `json:"contents,omitempty"`
	Name     verbatim `json:"name"`
}
