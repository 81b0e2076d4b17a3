# What `meson install` puts beside the programs.
prefix = get_option('prefix')
data_dir = get_option('datadir')
share_dir = data_dir / 'faultline'
doc_dir = data_dir / 'doc/faultline'
bash_dir = data_dir / 'bash-completion/completions'

# The programs describe themselves, so that manual and completion cannot drift from them.
custom_target(output: 'faultline.1', command: [executables['faultline'], 'manual'], capture: true,
  install: true, install_dir: get_option('mandir') / 'man1')
custom_target(output: 'faultline', command: [executables['faultline'], 'completion', 'bash'],
  capture: true, install: true, install_dir: bash_dir)
custom_target(output: '_faultline', command: [executables['faultline'], 'completion', 'zsh'],
  capture: true, install: true, install_dir: data_dir / 'zsh/site-functions')

services = {
  'faultline-prober': 'probe every link of an AI training fabric',
  'faultline-collector': 'turn mirror copies and telemetry into records',
  'faultline-localizer': 'locate faults in a fabric, and keep and serve them',
}
units = ['faultline.target', 'faultline-apply.service']
foreach name, purpose : services
  custom_target(output: name + '.8', input: 'services.h2m', capture: true,
    command: [find_program('help2man'), '--no-info', '--section=8', '--name', purpose,
      '--include', '@INPUT@', executables[name]],
    install: true, install_dir: get_option('mandir') / 'man8')
  install_symlink(name, pointing_to: 'faultline', install_dir: bash_dir)
  units += name + '.service'
endforeach

hooks = {
  'faultline-hook-linux': 'steer traffic on Linux switches for Faultline',
  'faultline-hook-frr': 'steer traffic in an eBGP fabric of FRR for Faultline',
}
foreach name, purpose : hooks
  custom_target(output: name + '.1', input: 'hooks.h2m', capture: true,
    command: [find_program('help2man'), '--no-info', '--name', purpose,
      '--include', '@INPUT@', executables[name]],
    install: true, install_dir: get_option('mandir') / 'man1')
endforeach

# The units are written for the prefix /usr.
foreach unit : units
  custom_target(output: unit, input: '../systemd' / unit, capture: true,
    command: ['sed',
      '-e', 's|/usr/bin/faultline|@0@/faultline|g'.format(prefix / get_option('bindir')),
      '-e', 's|/usr/share/doc/faultline|@0@|g'.format(prefix / doc_dir), '@INPUT@'],
    install: true, install_dir: get_option('unit_dir'))
endforeach
install_data('../systemd/faultline.sysusers', rename: 'faultline.conf', install_dir: 'lib/sysusers.d')
install_subdir('../systemd/drop-ins', install_dir: share_dir)

install_subdir('../config', install_dir: share_dir, exclude_files: 'meson.build')
install_subdir('../slurm', install_dir: share_dir)

# Laid out as in the checkout, so that the links between the pages hold.
install_data('../README.md', install_dir: doc_dir)
install_subdir('../docs', install_dir: doc_dir)
install_subdir('../examples', install_dir: doc_dir, exclude_directories: '__pycache__')
foreach folder : ['config', 'slurm']
  install_symlink(folder, pointing_to: '../../faultline' / folder, install_dir: doc_dir)
endforeach
