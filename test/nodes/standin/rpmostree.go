package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	bootArguments = "/boot/kernel-arguments"
	// stagedArguments are moved to bootArguments by ostree-finalize-staged.service.
	stagedArguments = "/run/staged-kernel-arguments"
	// While a test keeps a file at stallFile, a change does not end. That gives the test time to cut the power.
	stallFile = "/run/rpm-ostree-stall"
)

// rpmOstree knows only `rpm-ostree kargs`, which prints the arguments of the next boot or stages a change to them.
func rpmOstree(args []string) error {
	if len(args) == 0 || args[0] != "kargs" {
		return fmt.Errorf("nothing stands in for rpm-ostree %q", args)
	}
	line, err := os.ReadFile(stagedArguments)
	if errors.Is(err, fs.ErrNotExist) {
		line, err = os.ReadFile(bootArguments)
	}
	if err != nil {
		return err
	}
	if len(args) == 1 {
		_, err := os.Stdout.Write(line)
		return err
	}
	arguments, err := editArguments(strings.Fields(string(line)), args[1:])
	if err != nil {
		return err
	}
	for _, err := os.Stat(stallFile); err == nil; _, err = os.Stat(stallFile) {
		time.Sleep(100 * time.Millisecond)
	}
	return os.WriteFile(stagedArguments, []byte(strings.Join(arguments, " ")+"\n"), 0o644)
}

func editArguments(arguments, flags []string) ([]string, error) {
	for _, flag := range flags {
		switch name, argument, _ := strings.Cut(flag, "="); name {
		case "--append":
			arguments = append(arguments, argument)
		case "--delete-if-present":
			if at := slices.Index(arguments, argument); at >= 0 {
				arguments = slices.Delete(arguments, at, at+1)
			}
		default:
			return nil, fmt.Errorf("nothing stands in for rpm-ostree kargs %s", name)
		}
	}
	return arguments, nil
}
