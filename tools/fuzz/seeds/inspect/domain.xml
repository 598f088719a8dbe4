<system>
<cpu host_hash="a" arch="arm64"><pci device="0x2941" link_speed="32 GT/s"><gpu sm="100"><nvlink count="18" tclass="0x068000"/><c2c bw="45000" count="5"/></gpu></pci></cpu>
<cpu host_hash="b" arch="arm64"><pci device="0x2941" link_speed="32 GT/s"><gpu sm="100"><nvlink count="18" tclass="0x068000"/><c2c bw="45000" count="5"/></gpu></pci></cpu>
</system>
