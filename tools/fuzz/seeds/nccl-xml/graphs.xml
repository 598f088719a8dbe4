<graphs version="1">
<graph id="0" pattern="4" nchannels="2" speedintra="24" speedinter="24" typeintra="NVL" typeinter="PIX">
<channel><net dev="0"/><gpu dev="0"/><gpu dev="0x1"/><net dev="0"/></channel>
<channel><net dev="0x1"/><gpu dev="0x1"/><gpu dev="0"/><net dev="0x1"/></channel></graph></graphs>
