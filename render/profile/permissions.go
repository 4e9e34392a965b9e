package profile

import (
	"fmt"
	"strconv"

	butane "github.com/coreos/butane/base/util"
	ign "github.com/coreos/ignition/v2/config/v3_4/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// mode reads text as octal. YAML does not record whether a number had a leading 0, so a number that makes sense only as
// octal, such as 644 or 400, is refused.
func (c *compiler) mode(field string, mode *intstr.IntOrString, directory bool) *int {
	if mode == nil {
		return nil
	}
	field += ".mode"
	bits := int64(mode.IntVal)
	if mode.Type == intstr.String {
		var err error
		if bits, err = strconv.ParseInt(mode.StrVal, 8, 0); err != nil {
			bits = -1
		}
	} else if butane.CheckForDecimalMode(int(bits), directory) != nil {
		c.refuse(field, fmt.Sprintf("the number %d is the odd mode %#o", bits, bits), fmt.Sprintf(`write the mode in quotes, such as "0%d"`, bits))
		return nil
	}
	switch {
	case bits < 0 || bits > 0o7777:
		c.refuse(field, fmt.Sprintf("%q is not a mode", mode), `write it in octal, such as "0644"`)
	case bits > 0o777 && !directory:
		c.refuse(field, fmt.Sprintf("the mode is %#o, and the MCO sets no setuid, setgid or sticky bit", bits), `use "0777" at most`)
	}
	return new(int(bits))
}

// account returns a user's or group's name or number, whichever is given.
func (c *compiler) account(field string, account *intstr.IntOrString) (name *string, id *int) {
	if account == nil {
		return nil, nil
	}
	number, err := strconv.ParseInt(account.String(), 10, 32)
	if err != nil {
		return new(c.accountName(field, account.StrVal)), nil
	}
	if number < 0 {
		c.refuse(field, "the number is negative", "use 0 or more")
	}
	return nil, new(int(number))
}

// The MCO writes files before the reboot at which the profile's accounts come to be,
// and fails on a name that it cannot look up. So those accounts own files by number.

func (c *compiler) fileUser(field string, owner *intstr.IntOrString) ign.NodeUser {
	name, id := c.account(field, owner)
	if user, ours := c.Users[owner.String()]; ours {
		return ign.NodeUser{ID: c.fixedID(field, user.UID, "spec.users."+owner.String()+".uid")}
	}
	return ign.NodeUser{Name: name, ID: id}
}

func (c *compiler) fileGroup(field string, owner *intstr.IntOrString) ign.NodeGroup {
	name, id := c.account(field, owner)
	if group, ours := c.Groups[owner.String()]; ours {
		return ign.NodeGroup{ID: c.fixedID(field, group.GID, "spec.groups."+owner.String()+".gid")}
	}
	if user, ours := c.Users[owner.String()]; ours {
		return ign.NodeGroup{ID: c.fixedID(field, user.UID, "spec.users."+owner.String()+".uid")}
	}
	return ign.NodeGroup{Name: name, ID: id}
}

func (c *compiler) fixedID(field string, id *int32, idField string) *int {
	if id == nil {
		c.refuse(field, "the file is written before its owner exists, so the owner needs a fixed number", "set "+idField)
		return nil
	}
	return new(int(*id))
}
