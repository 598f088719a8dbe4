<system version="1">
<cpu numaid="0" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="106">
<pci busid="0000:b1:00.0" device="0x20f1" link_speed="16.0 GT/s PCIe" link_width="8">
<gpu dev="1" sm="80" rank="1" gdr="1"><nvlink target="0000:a1:00.0" count="8" tclass="0x030200"/></gpu></pci>
<pci class="0x060400" link_speed="16 GT/s"><pci busid="0000:a1:00.0" device="0x20f1" link_speed="" link_width="0">
<gpu dev="0" sm="80" rank="0" gdr="1"><nvlink target="0000:b1:00.0" count="8" tclass="0x030200"/></gpu></pci>
<pci link_speed="16 GT/s"><nic><net name="mlx5_0" dev="0" speed="100000" port="1" gdr="1"/></nic></pci></pci>
</cpu></system>
