package profile_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/installed"
	"nodeperch.dev/perch/render/profile"
)

func TestEtcdExampleUnits(t *testing.T) {
	set, files := example(t, "etcd-local-disk/masters")
	profile.Contains(t, set.MachineConfigs[0].Annotations["nodeperch.dev/irreversible"], "true")
	profile.VerifyUnits(t, files)
}

// The check runs after the step that cannot be undone, and the OS's policy does not give the label that it wants.
func TestEtcdExampleSetsTheLabelThatItChecks(t *testing.T) {
	var rollout v1alpha1.Rollout
	data, err := os.ReadFile("../../examples/etcd-local-disk/rollout.yaml")
	if err := errors.Join(err, yaml.UnmarshalStrict(data, &rollout)); err != nil {
		t.Fatal(err)
	}
	check := rollout.Spec.Checks[slices.IndexFunc(rollout.Spec.Checks, func(c v1alpha1.Check) bool { return c.SELinux != nil })].SELinux
	_, files := example(t, "etcd-local-disk/masters")
	profile.Contains(t, files["/etc/systemd/system/local-etcd-relabel.service"],
		fmt.Sprintf("\nExecStart=/usr/bin/chcon -R system_u:object_r:%s:s0 %s\n", check.Label, check.Path))
}

// onMaster runs a script in a folder with the example's programs on the PATH, an etcd member in data/,
// and an image that labels/ephemeral0 points to. The launcher, if any, starts the shell.
func onMaster(t *testing.T, script string, launcher ...string) {
	t.Helper()
	installed.Need(t, "mkfs.xfs", "blkid")
	_, files := example(t, "etcd-local-disk/masters")
	files["/data/member/snap/db"] = "live"
	root := profile.Unpack(t, files)
	arguments := append(slices.Clip(launcher), "sh", "-exc", `
		mkdir labels tmp; truncate -s 320M disk; ln -s ../disk labels/ephemeral0
		fails() { if "$@"; then exit 1; fi; }
	`+script)
	command := exec.Command(arguments[0], arguments[1:]...)
	command.Dir = root
	command.Env = append(os.Environ(), "PATH="+root+"/usr/local/bin:"+os.Getenv("PATH"), "TMPDIR="+root+"/tmp")
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestEtcdExampleFormatsOnce(t *testing.T) {
	onMaster(t, `
		local-etcd-format labels
		[ "$(blkid -p -o value -s TYPE -s LABEL disk | sort | xargs)" = "local-etcd xfs" ]

		first=$(blkid -p -o value -s UUID disk)
		ln -s ../disk labels/local-etcd
		local-etcd-format labels
		[ "$(blkid -p -o value -s UUID disk)" = "$first" ]

		rm labels/*
		fails local-etcd-format labels`)
}

func TestEtcdExampleMovesTheDataOrLeavesIt(t *testing.T) {
	installed.Need(t, "mkfs.xfs")
	profile.NeedNamespace(t, "--mount")
	image := t.TempDir() + "/image"
	profile.Run(t, "sh", "-ec", `truncate -s 320M "$0"; mkfs.xfs -q "$0"`, image)
	if output, err := exec.Command("unshare", "--mount", "mount", image, t.TempDir()).CombinedOutput(); err != nil {
		t.Skipf("no XFS image can be mounted here: %s", output)
	}
	for name, script := range map[string]string{
		"a member": `
			chmod 700 data/member; chown 12 data/member/snap/db
			local-etcd-move disk data rw
			[ -z "$(find data tmp -mindepth 1)" ]
			mount disk data
			[ "$(cat data/member/snap/db) $(stat -c %a data/member) $(stat -c %u data/member/snap/db)" = "live 700 12" ]
			# Started again while etcd runs, it must not touch anything.
			inode=$(stat -c %i data/member)
			local-etcd-move disk data rw
			[ "$(ls data) $(stat -c %i data/member)" = "member $inode" ]`,
		"a new master": `
			rm -r data; local-etcd-move disk data rw
			mkdir data; mount disk data; [ -z "$(ls data)" ]`,
		"cut off while copying": `
			mount disk tmp; mkdir tmp/member.partial; touch tmp/member.partial/torn; umount tmp
			local-etcd-move disk data rw
			mount disk data; [ "$(ls data) $(ls data/member)" = "member snap" ]`,
		"an older member on the disk": `
			mount disk tmp; mkdir tmp/member; touch tmp/member/old; umount tmp
			local-etcd-move disk data rw
			mount disk data; [ "$(ls data/member) $(ls data/member.~1~)" = "snap old" ]`,
		"a full disk": `
			mount disk tmp; fallocate -l "$(($(df --output=avail tmp | tail -1) - 1024))K" tmp/filler; umount tmp
			head -c 8M /dev/urandom >data/member/wal
			fails local-etcd-move disk data rw
			[ "$(cat data/member/snap/db)" = live ]
			mount disk tmp; [ ! -e tmp/member ]`,
		"a disk that does not mount": `
			truncate -s 0 disk
			fails local-etcd-move disk data rw
			[ "$(cat data/member/snap/db)" = live ]`,
	} {
		t.Run(name, func(t *testing.T) { onMaster(t, "local-etcd-format labels"+script, "unshare", "--mount") })
	}
}
