package secrets_test

import (
	"testing"

	"nodeperch.dev/perch/render/secrets"
)

func TestCredentialsAreMasked(t *testing.T) {
	for line, want := range map[string]string{
		`Environment=HTTPS_PROXY=http://bob:hush@proxy.example.com:3128`: `Environment=HTTPS_PROXY=http://<masked>@proxy.example.com:3128`,
		`url = https://hush@git.example.com/a`:                           `url = https://<masked>@git.example.com/a`,
		`url = https://bob:hu/sh@example.com/a`:                          `url = https://<masked>@example.com/a`,
		`url = https://bob:hu@sh@example.com/a`:                          `url = https://<masked>@example.com/a`,
		`http_proxy=bob:hush@proxy:3128`:                                 `http_proxy=<masked>@proxy:3128`,
		`netroot=iscsi:bob:hush@192.0.2.1::::iqn.a`:                      `netroot=iscsi:<masked>@192.0.2.1::::iqn.a`,
		`https://example.com/a?sv=1&sig=hush&b=2`:                        `https://example.com/a?sv=1&sig=<masked>&b=2`,
		`    token: sha256~hush`:                                         `    token: <masked>`,
		`password = hush, with spaces`:                                   `password = <masked>`,
		`# db_password=hush`:                                             `# db_password=<masked>`,
		`node.session.auth.password_in = hush`:                           `node.session.auth.password_in = <masked>`,
		`AWS_SECRET_ACCESS_KEY=/hush/hush`:                               `AWS_SECRET_ACCESS_KEY=<masked>`,
		`DB_PASS='$hush'`:                                                `DB_PASS=<masked>`,
		`{"clientSecret": "hu\"sh", "user": "bob", "apiKey":"hush"}`:     `{"clientSecret": <masked>, "user": "bob", "apiKey":<masked>}`,
		`Environment="TOKEN=hu sh" "LEVEL=2"`:                            `Environment="TOKEN=<masked>" "LEVEL=2"`,
		`ExecStart=/bin/a --api-token hush --verbose`:                    `ExecStart=/bin/a --api-token <masked> --verbose`,
		`{token: /etc/token, password: hush}`:                            `{token: /etc/token, password: <masked>`,
		`SetCredential=db:hush`:                                          `SetCredential=<masked>`,
		`curl -su bob:hush https://example.com`:                          `curl -su bob:<masked> https://example.com`,
		`curl -H "Authorization: Basic hush" -o a`:                       `curl -H "Authorization: Basic <masked>" -o a`,
		`podman login -u bob -p hush example.com`:                        `podman login -u bob -p <masked> example.com`,
		`echo 'core:hush' | chpasswd`:                                    `echo 'core:<masked>' | chpasswd`,
		`machine example.com login bob password hush`:                    `machine example.com login bob password <masked>`,
		`  auth_pass hush`:                                               `  auth_pass <masked>`,
		`<password>hush</password>`:                                      `<password><masked></password>`,
		`1 SHA256 HEX:00FF`:                                              `1 SHA256 <masked>`,
		`a glpat-hushhushhushhushhush b`:                                 `a <masked> b`,
		`PASSWORD_PROD=hush`:                                             `PASSWORD_PROD=<masked>`,
		`TOKEN_GITHUB=hush`:                                              `TOKEN_GITHUB=<masked>`,
		`SECRET_KEY_BASE=hush`:                                           `SECRET_KEY_BASE=<masked>`,
		`secret_id=hush`:                                                 `secret_id=<masked>`,
		`wep-key0=hush`:                                                  `wep-key0=<masked>`,
		`ARDUINOTOKEN=hush`:                                              `ARDUINOTOKEN=<masked>`,
		`CASINOPASSWD=hush`:                                              `CASINOPASSWD=<masked>`,
		`ImportToken=hush`:                                               `ImportToken=<masked>`,
		`PASSWORDPROD=hush`:                                              `PASSWORDPROD=<masked>`,
		`DB_PASS_PROD=hush`:                                              `DB_PASS_PROD=<masked>`,
		`dbPass=hush`:                                                    `dbPass=<masked>`,
		`db.password.prod = hush`:                                        `db.password.prod = <masked>`,
		`TOKEN_STAGE=hush`:                                               `TOKEN_STAGE=<masked>`,
		`SECRET_PROFILE=hush`:                                            `SECRET_PROFILE=<masked>`,
		`token_file_password=hush`:                                       `token_file_password=<masked>`,
		`SetCredentialEncrypted=hush`:                                    `SetCredentialEncrypted=<masked>`,
		`{"tokenForGitHub": hush`:                                        `{"tokenForGitHub": <masked>`,
		`a --token-github hush --verbose`:                                `a --token-github <masked> --verbose`,
		`password_prod hush`:                                             `password_prod <masked>`,
		`<password-prod>hush</password-prod>`:                            `<password-prod><masked></password-prod>`,
		`token_file=a.txt token_prod=hush`:                               `token_file=a.txt token_prod=<masked>`,
		`PASSWORD=$ecret`:                                                `PASSWORD=<masked>`,
		`TOKEN=$ECRET`:                                                   `TOKEN=<masked>`,
		`echo hush | passwd --stdin core`:                                `echo <masked> | passwd --stdin core`,
		`sh -c "echo -n 'hu sh'|sudo /usr/bin/passwd --stdin core"`:      `sh -c "echo -n <masked>|sudo /usr/bin/passwd --stdin core"`,
		`printf 'hush\nhush\n' | chroot /host passwd core`:               `printf <masked> | chroot /host passwd core`,
		`printf '%s\n' hush | passwd --stdin core`:                       `printf '%s\n' <masked> | passwd --stdin core`,
		`echo "${NAME}:hush" | /usr/sbin/chpasswd`:                       `echo "${NAME}:<masked>" | /usr/sbin/chpasswd`,
		`echo hush | podman login -u a --password-stdin`:                 `echo <masked> | podman login -u a --password-stdin`,
		`passwd --stdin core <<< "hu sh" && true`:                        `passwd --stdin core <<< <masked> && true`,
		`chpasswd<<<core:hush`:                                           `chpasswd<<<<masked>`,
		`rocommunity hush 192.0.2.0/24`:                                  `rocommunity <masked> 192.0.2.0/24`,
		`#rwcommunity6 "hu sh"`:                                          `#rwcommunity6 <masked>`,
		`authCommunity log,net hush`:                                     `authCommunity log,net <masked>`,
		`com2sec -Cn a local default hush`:                               `com2sec -Cn a local default <masked>`,
		`com2sec local default hush`:                                     `com2sec local default <masked>`,
		`trap2sink example.com hush`:                                     `trap2sink example.com <masked>`,
		`trapsess -v 3 -u bob -A hush -X hush a`:                         `trapsess -v 3 -u bob -A <masked>`,
		`createUser -e 0x01 bob SHA-256 "hu sh" AES hush`:                `createUser -e 0x01 bob SHA-256 <masked>`,
		`What=//bob:hush@server/share`:                                   `What=//<masked>@server/share`,
		`What=//bob:hu/sh@server/share`:                                  `What=//<masked>@server/share`,
		`DSN="bob@corp:hu@sh@tcp(db)/a"`:                                 `DSN="<masked>@tcp(db)/a"`,
		`lftp bob:hush@192.0.2.1`:                                        `lftp <masked>@192.0.2.1`,
		`https://bob:$ecret@example.com`:                                 `https://<masked>@example.com`,
	} {
		if got := secrets.MaskCredentials(line); got != want || !secrets.HoldsSecret([]byte(line)) || secrets.IsSecretText([]byte(line+"\n")) {
			t.Errorf("%s\n got: %s\nwant: %s", line, got, want)
		}
	}
}

func TestOrdinarySettingsAreNotMasked(t *testing.T) {
	for _, text := range []string{
		"PasswordAuthentication no", "PermitRootLogin prohibit-password", "password    requisite     pam_pwquality.so retry=3",
		"%wheel ALL=(ALL) NOPASSWD: ALL", "passwd:     files sss systemd", "-w /etc/passwd -p wa -k identity", "bypass=always",
		"token_file = token.txt", "LoadCredential=db:/etc/db.key", `TOKEN="$(cat /run/token)"`, "login --password $PASSWORD --quiet",
		"--password-stdin example.com", `password: ""`, "BoundServiceAccountToken: true", "secret:\n  secretName: a", `"credentials": {`,
		"authorization:\n  mode: Webhook", "ssh://git@example.com/a", "docker://example.com:5000/a@sha256:00", "docker://a:v1@sha256:00",
		"https://example.com:8443/a@b", "HTTP_PROXY=http://proxy.example.com:3128", "Requires=getty@tty1.service",
		"# Change the password daily", "keyfile /etc/chrony.keys", "LoadCredential=login.motd", `token="$(oc get -o "name" a)"`, "podman run -u 0:0 -p 80:80 a",
		"PASSWORDFILE=a.txt", "tokenPath: a/b", "secretName: pull", "secretKeyRef:\n  name: a", "PASS_MAX_DAYS 99999", "token_ttl=30m", "wep-key-type=2",
		"PasswordAuthentication=maybe", "LoadCredentialEncrypted=db:db.cred", "tokenizer=simple", "passive=always", "PASSWORD=$db_password", "TOKEN=${value}",
		"https://token.example.com:8443/a", "Image=example.com/secret-agent:v1", "kind: CredentialProviderConfig", "token_files:\n  - a.txt",
		"--image-credential-provider-bin-dir=bin", "After=systemd-ask-password-console.service network.target", "Defaults passwd_tries=3",
		"Image=ubi:9@sha256:00", "Image=example.com:5000/a:v1@${DIGEST}", "scp core@example.com:a .", "git@example.com:a/b@v1", "mailto:bob@example.com",
		"After=systemd-backlight@backlight:video0.service", "Slice=system.slice:getty@tty1.service", "crashkernel=1G-4G:192M,4G-:256M@16M",
		"video=DP-1:1920x1080@60", `{"mail":"bob@example.com"}`, "TO=${TO:-bob@example.com}", "What=//bob:${PASSWORD}@server/share",
		`echo "$PASSWORD" | passwd --stdin core`, `printf '%s\n' "$PASSWORD" | passwd --stdin core`, "echo a | sudo tee -a /etc/passwd",
		"cat >> /etc/passwd <<EOF\na\nEOF", "# Set rocommunity for each network", "rouser bob priv", "createuser -s bob",
		"staticPodURLHeader: {}", `"staticPodURLHeader": null`, "args:\n- --with-token\n- --verbose", "a --password-stdin\nb",
		"ExecStart=systemctl start a --no-ask-password\nType=oneshot", "podman run \\\n  -p 80:80 \\\n  a",
	} {
		if secrets.HoldsSecret([]byte(text)) || secrets.HoldsSecret([]byte(text+"\n")) {
			t.Errorf("%q counts as a secret", text)
		}
	}
}

func TestACredentialBelowItsNameMasksTheFile(t *testing.T) {
	for _, text := range []string{
		"token: >-\n  hush\n", "password:\n  hush\n", "\"token\":\n  \"hush\"\n", "a --password \\\n  hush\n", "SECRET=\"hu\nsh\"\n", "token=hu\\\nsh\n",
		"TOKEN_GITHUB: |\n  hush\n", "secret_id:\n  hush\n",
		"a --password\nhush=x\n", "a --password \\\r\n  hush\r\n", "args:\n- --password\n- hush\n", "[\n\"--token\",\n\"hush\"\n]\n", "a \"--password\" \\\n  hush\n",
		"podman login -p \\\n  hush\n", "podman login \\\n  -p hush\n", "curl \\\n  -u bob:hush\n", "echo hush \\\n  | passwd --stdin core\n", "echo hush |\n  passwd --stdin core\n",
		"chpasswd <<EOF\ncore:hush\nEOF\n", "cat <<-EOF | sudo passwd core\nhush\nEOF\n",
		"staticPodURLHeader:\n  X-Node:\n  - hush\n", `{"staticPodURLHeader": {"Authorization": ["hush"]}}`,
	} {
		if !secrets.IsSecretText([]byte(text)) {
			t.Errorf("%q is not masked as a whole", text)
		}
	}
}

func TestACredentialBesideItsNameInAContinuedLineMasksOnlyItself(t *testing.T) {
	if text := "a \\\n  --token=hush \\\n  https://bob:hush@example.com \\\n  b\n"; secrets.IsSecretText([]byte(text)) {
		t.Errorf("%q is masked as a whole", text)
	}
}
