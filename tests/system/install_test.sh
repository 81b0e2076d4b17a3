#!/bin/bash
# meson install, and that its man pages and completion know every command and option of the help.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need meson man zsh
cd "$work" || exit

meson install -C "$build" --no-rebuild --quiet --destdir "$work/root" || fail "meson install"
prefix=$work/root/usr/local
share=$prefix/share
export PATH=$prefix/bin:$PATH

units_fit() {
	local program programs
	programs=$(sed -n 's/^Exec[A-Za-z]*=\([^ ]*faultline[^ ]*\).*/\1/p' "$prefix"/lib/systemd/system/*.service)
	for program in ${programs:-none}; do
		[[ -x $work/root$program ]] || return
	done
}

links_hold() {
	local page link status=0
	for page in "$share"/doc/faultline/{README,docs/*}.md; do
		while read -r link; do
			[[ $link == LICENSE || -e ${page%/*}/$link ]] || ! echo "# $page: $link" || status=1
		done < <(grep -oP '\]\(\K(?!https?:)[^)#]+' "$page")
	done
	return $status
}

check "the units name the installed programs" units_fit
check "the example configuration is valid" \
	faultline-localizer --check -c "$share/faultline/config/faultline.json"
check "the links of the installed manual hold" links_hold

# shellcheck source=/dev/null
source "$share/bash-completion/completions/faultline"
# offers WORD...: what bash completes the last word to.
offers() {
	COMP_WORDS=(faultline "$@") COMP_CWORD=$# COMPREPLY=()
	_faultline
	echo " ${COMPREPLY[*]} "
}

MANWIDTH=500 man --warnings -l "$share"/man/man?/* >manual 2>warnings
check "the man pages have no warning" diff /dev/null warnings

knows_everything() {
	local name words option section
	while read -r name; do
		read -ra words <<<"$name"
		section=$(awk -v title="^   faultline $name( [^a-z].*| [a-z]+[|].*)?\$" '/^   faultline / { on = $0 ~ title } on' manual)
		[[ $section && $(offers "${words[@]:0:${#words[@]}-1}" '') == *" ${words[-1]} "* ]] ||
			! echo "# $name" || return
		for option in $(faultline "${words[@]}" --help | sed '1,/^Options:/d' | grep -oP '^  (-., )?\K--(?!help)\S+'); do
			[[ $section == *"$option"* && $(offers "${words[@]}" --) == *" $option "* ]] ||
				! echo "# $name $option" || return
			n_options=$((n_options + 1))
		done
	done < <(faultline --help | grep -oP '^  \K[a-z-]+( [a-z-]+)?')
	((n_options > 100))
}

n_options=0
check "the man page and bash know every command and option" knows_everything
check "a service's page has its options" grep -q -- "--check" manual
touch "a file.json"
check "bash completes choices" test "$(offers switch-config --platform = so)" = " sonic sonic-nvidia "
check "and files" test "$(offers init -c a)" = " a file.json "

# zsh_offers LINE TEXT: whether a tab after the line shows the text, in a real zsh.
zsh_offers() {
	# shellcheck disable=SC2016 # zsh expands them
	timeout 60 zsh -fc 'zmodload zsh/zpty
		zpty shell zsh -f
		zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -d $PWD/dump; echo re\"\"ady"
		zpty -r shell seen "*ready*"
		zpty -wn shell "$2	"
		zpty -r shell seen "*$3*"' zsh "$share/zsh/site-functions" "$@"
}

check "zsh completes commands" zsh_offers "faultline swi" "tch-config"
check "second words" zsh_offers "faultline lab " "Remove the lab"
check "options" zsh_offers "faultline job add --gpus-p" "er-host"
check "their choices" zsh_offers "faultline switch-config -c x --platform cu" "mulus"
check "and a service's options" zsh_offers "faultline-prober --ch" "eck"
